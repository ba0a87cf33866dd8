package interop_test

import (
	"testing"

	"unseenet-box/internal/interop/rig"
)

// referenceAsks prints a node's information as the reference client reads it.
const referenceAsks = `
import asyncio, json, os, sys
from pathlib import Path
from unseenet.client.session import Session
from unseenet.core.vault import Vault

async def main():
    vault = Vault.open(Path(sys.argv[1]), os.environ["UNSEENET_PASSPHRASE"], ops=1, mem=8 << 20)
    session = Session(vault, status=lambda _: None)
    print(json.dumps(await session.node_info(sys.argv[2])))
    await session.close()

asyncio.run(main())
`

func TestTheReferenceClientUsesAPartialBox(t *testing.T) {
	t.Parallel()
	box := rig.StartBox(t, rig.Node{Config: "[node]\nmin_pow = 6\nmin_ripe = \"-\"\ncarries = \"Alt\"\nkey_bound = \"none\"\n"})
	vault := t.TempDir() + "/vault"
	unseenet := func(args ...string) []string { return append([]string{"--vault", vault}, args...) }
	for _, args := range [][]string{{"id-new", "ada"}, {"node-add", box.Addr}, {"group-create", "alt.home", "--min-pow", "6"}} {
		rig.Run(t, rig.Reference(t, "unseenet", unseenet(args...)...))
	}
	boxRefuses(t, rig.Reference(t, "unseenet", unseenet("group-create", "dk.snak", "--min-pow", "6")...), "outside this node's hierarchies")
	textHolds(t, rig.Run(t, rig.Reference(t, "python", "-c", referenceAsks, vault, box.Addr)),
		`"groups": ["alt", "alt.*"]`, `"key_bound": "none"`, `"key_bound": []`, `"software": "unseenet-box `)
}

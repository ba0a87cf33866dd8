package config

import (
	"errors"
	"math"
	"strings"

	"unseenet-box/gateway/internal/matrix"
)

// Matrix is the table of that name.
type Matrix struct {
	Section
	Homeserver, User string
}

func matrixNetwork() Network {
	return Network{
		Name: "matrix", Title: "Matrix", Noun: "room", Portals: true, list: "rooms", id: "room", renames: true,
		section: func(c *Config) *Section { return &c.Matrix.Section }, server: func(c *Config) string { return c.Matrix.Homeserver },
		groupName: matrix.GroupName, read: (*Config).readMatrix, readPortal: (*Portal).readMatrix,
		lacks: (*Config).matrixLacks,
	}
}

func (c *Config) readMatrix(t *table, n Network) {
	t.needed("homeserver", &c.Matrix.Homeserver, `its address, like "https://matrix.example.org"`, matrix.CheckURL)
	t.needed("user", &c.Matrix.User, `the gateway's account, like "@gateway:example.org"`, matrix.CheckUser)
	t.number("max_pages", new(int), 0, math.MaxInt32) // a backlog is read to its end
	t.secret("is not kept in this file; take it out, and sign in with the command matrix-login", "password", "token", "access_token")
	c.readGroups(t, n, Group{Way: c.Matrix.Way})
}

func (p *Portal) readMatrix(t *table) {
	t.needed("room", &p.ID, `the alias that its room is to have, like "#example:example.org"`, checkAlias)
	for _, item := range t.list("admins") {
		admin, _ := item.(string)
		admin = strings.TrimSpace(admin)
		t.usable("admins", matrix.CheckUser(admin))
		p.Admins = append(p.Admins, admin)
	}
}

func checkAlias(room string) error {
	if !strings.HasPrefix(room, "#") {
		return errors.New("a portal's room needs an address that begins with #, like #example:example.org")
	}
	return matrix.CheckRoom(room)
}

// CheckPortalRoom says why the account cannot make a room with that alias (UN-RFC 0037 section 7).
func (m Matrix) CheckPortalRoom(alias string) error {
	if err := checkAlias(alias); err != nil {
		return err
	}
	_, own, _ := strings.Cut(m.User, ":")
	if _, server, _ := strings.Cut(alias, ":"); server != own {
		return errors.New("a portal's room is made on the gateway's own homeserver, so its address must end in :" + own)
	}
	return nil
}

func (c *Config) matrixLacks() (lacks []error) {
	if c.Matrix.Homeserver == "" {
		return []error{errors.New("[matrix] is missing; add that table, with homeserver and user")}
	}
	for _, p := range c.Portals {
		if p.Network == "matrix" {
			lacks = append(lacks, c.Matrix.CheckPortalRoom(p.ID))
		}
	}
	return lacks
}

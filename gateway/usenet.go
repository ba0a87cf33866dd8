package gateway

import (
	"context"

	"unseenet-box/gateway/internal/config"
	"unseenet-box/gateway/internal/engine"
	"unseenet-box/gateway/internal/network"
	"unseenet-box/gateway/internal/takeover"
	"unseenet-box/gateway/internal/usenet"
	"unseenet-box/internal/keys"
)

// CheckNewsServer says what is wrong with a news server's address.
func CheckNewsServer(address string) error { return usenet.CheckAddress(address) }

func usenetOptions(o Options, dial dialer) (how usenet.Options, err error) {
	c, u := o.Config, o.Config.Usenet
	how = usenet.Options{
		Address: u.Server, TLS: usenet.Security(u.TLS), User: u.User, Dial: dial, Proxied: u.Proxy != "",
		Prefix: u.Prefix, MaxPerRun: u.MaxPerRun, Host: host(c, "usenet"), Abuse: c.Abuse, IHave: u.IHave, Now: o.Now,
		// So whoever keeps the gateway key can cancel its exports, and there is nothing more to back up.
		Secret: keys.Hash("UNSEENET-BOX-GATEWAY-CANCEL-LOCK-1", o.Keys.Gateway[:]),
	}
	if u.User != "" {
		how.Password = string(o.Keys.UsenetPassword)
	}
	for _, g := range config.GroupsOn(c, "usenet") {
		how.Carried = append(how.Carried, g.ID)
	}
	how.Roots, err = u.Roots()
	return how, err
}

func openUsenet(o Options, dial dialer) (*link, error) {
	how, err := usenetOptions(o, dial)
	if err != nil {
		return nil, err
	}
	server, err := usenet.NewServer(how)
	if unfit := err; unfit != nil && how.Password != "" { // a faulty secret holds up no other network
		how.Password = ""
		if server, err = usenet.NewServer(how); err == nil {
			o.Log.Warn("the news server's password is not used", "error", unfit)
		}
	}
	if err != nil {
		return nil, err
	}
	return &link{
		account: how.Host, check: server.Check, close: server.Close,
		source: func(g Group, _ string) (network.Source, error) {
			source, err := server.Source(g.ID)
			if err == nil {
				source.Last = config.Last(g.Way)
			}
			return source, err
		},
		signIn: func(ctx context.Context, password Secret) (Secret, error) {
			how.Password = string(password)
			trial, err := usenet.NewServer(how)
			if err != nil {
				return "", err
			}
			defer trial.Close()
			return password, trial.Check(ctx)
		},
		resume: func(state takeover.State, s *served, r *engine.Records) {
			if number, read := state.Usenet[s.entry.ID]; read {
				r.Cursor = usenet.Resume(number)
			}
		},
	}, nil
}

// Package matrix is the adapter for public, unencrypted Matrix rooms (UN-RFC 0037).
// It reaches only its homeserver, and only through the dialer that it is given.
package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/id"

	"unseenet-box/internal/article"
)

// Options are what an account is reached with.
type Options struct {
	// Homeserver is the URL of its client API. Without a Token, all but Login fails with ErrSignedOut.
	Homeserver, User, Token string
	// Dial is given host:port, with the name not looked up.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Prefix is the hierarchy of the groups' names, "matrix" if empty.
	Prefix string
	Now    func() time.Time
	// Patience is how long the homeserver is asked to wait for news. An answer has four times as long. Zero is 30 seconds.
	Patience time.Duration
}

// ErrSignedOut is among the causes of any error that a new login mends.
var ErrSignedOut = errors.New("sign in again, on the gateway's page or with matrix-login")

// Account is the gateway's own on a homeserver, which its rooms share.
type Account struct {
	options Options
	client  *mautrix.Client
	invited invited
	syncs   atomic.Int64

	// life ends the watchers.
	life     context.Context
	end      context.CancelFunc
	mu       sync.Mutex
	watchers sync.WaitGroup
}

// NewAccount does no I/O.
func NewAccount(o Options) (*Account, error) {
	if o.Dial == nil {
		return nil, errors.New("a Matrix account needs a dialer")
	}
	if err := cmp.Or(CheckURL(o.Homeserver), CheckUser(o.User)); err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	o.Token, o.Patience = strings.TrimSpace(o.Token), cmp.Or(o.Patience, 30*time.Second)
	// A new client logs nothing and tries nothing twice.
	client, err := mautrix.NewClient(o.Homeserver, id.UserID(o.User), o.Token)
	if err != nil {
		return nil, err
	}
	client.UserAgent, client.ResponseSizeLimit = "unseenet-gateway", maxAnswer
	client.Client = &http.Client{
		Timeout: 4 * o.Patience,
		Transport: &http.Transport{
			DialContext:            func(ctx context.Context, _, address string) (net.Conn, error) { return o.Dial(ctx, address) },
			IdleConnTimeout:        3 * o.Patience,
			MaxResponseHeaderBytes: 64 << 10,
		},
		CheckRedirect: func(r *http.Request, _ []*http.Request) error {
			return fmt.Errorf("it redirects to %s, which is not followed; if it has moved, give its new address", article.Quote(r.URL.Scheme+"://"+r.URL.Host))
		},
	}
	a := &Account{options: o, client: client}
	a.life, a.end = context.WithCancel(context.Background())
	return a, nil
}

// Close hangs up for good.
func (a *Account) Close() {
	a.mu.Lock()
	a.end()
	a.mu.Unlock()
	a.watchers.Wait()
	a.client.Client.CloseIdleConnections()
}

// Login signs in as a new device, and gives the user id as the homeserver spells it.
func Login(ctx context.Context, o Options, password string) (user, token string, err error) {
	o.Token = ""
	a, err := NewAccount(o)
	if err != nil {
		return "", "", err
	}
	defer a.Close()
	answer, err := a.client.Login(ctx, &mautrix.ReqLogin{
		Type: mautrix.AuthTypePassword, Password: password, InitialDeviceDisplayName: "Unseenet gateway",
		Identifier: mautrix.UserIdentifier{Type: mautrix.IdentifierTypeUser, User: o.User},
	})
	if err == nil && (answer == nil || answer.AccessToken == "") {
		err = errNotMatrix
	}
	switch failure := a.failed(err); {
	case err == nil:
		return answer.UserID.String(), answer.AccessToken, nil
	case errors.Is(err, mautrix.MForbidden):
		return "", "", fmt.Errorf("the homeserver does not take that password for %s; check both", o.User)
	case statusOf(failure) == http.StatusBadRequest, codeOf(failure) == mautrix.MUnrecognized.ErrCode: // the second has OAuth 2.0 alone
		return "", "", fmt.Errorf("%w; if it has no login by password, use another homeserver or, on a computer, make an access token there and save it as matrix.token", failure)
	default:
		return "", "", failure
	}
}

// Logout makes the token worthless. One that is so already needs nothing.
func (a *Account) Logout(ctx context.Context) error {
	_, err := a.client.Logout(ctx)
	if err = a.failed(err); errors.Is(err, ErrSignedOut) {
		return nil
	}
	return err
}

// Check shows that the homeserver answers, and that the token is the user's.
func (a *Account) Check(ctx context.Context) error {
	answer, err := a.get(ctx, nil, "account", "whoami")
	if user := answer.Get("user_id").Str; err == nil && user != a.options.User {
		return fmt.Errorf("the Matrix token belongs to %s, not to %s; correct the user, or %w", article.Quote(user), a.options.User, ErrSignedOut)
	}
	return err
}

// Resolve gives the id of the room that an alias or id names.
func (a *Account) Resolve(ctx context.Context, room string) (string, error) {
	if !isAlias(room) {
		return room, nil
	}
	answer, err := a.get(ctx, nil, "directory", "room", room)
	switch found := answer.Get("room_id").Str; {
	case isMissing(err):
		return "", fmt.Errorf("no Matrix room has the address %s; check it in the room's settings (%w)", room, err)
	case err != nil:
		return "", err
	case !isID(found, '!'):
		return "", a.failed(errNotMatrix)
	default:
		return found, nil
	}
}

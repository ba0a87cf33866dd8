package markdown

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"unseenet-box/internal/article"
	"unseenet-box/internal/manifest"
)

// maxDestination is the longest link, in octets.
const maxDestination = 2048

// Address names something in the network (UN-RFC 0031 section 3.4.1).
type Address struct {
	// Group is "" where the address names an identity.
	Group, Fingerprint string
	// Post is zero unless the address names one.
	Post article.ID
}

// ParseAddress reads every form of an address, the web form and the older ones too.
func ParseAddress(text string) (Address, bool) {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxDestination {
		return Address{}, false
	}
	var name string
	switch u.Scheme {
	case "unseenet", "web+unseenet":
		name, _ = url.PathUnescape(u.Opaque)
	case "http", "https":
		if rest, ok := strings.CutPrefix(u.Path, "/a/"); ok {
			name = rest
		}
	}
	if owner, _, isPage := strings.Cut(name, "/"); isPage && u.Opaque != "" {
		name = manifest.SiteName + "@" + owner
	} else if name == "join" && u.Opaque != "" {
		name = u.Query().Get("g")
	}
	if _, fingerprint, ok := manifest.SplitID(name); ok {
		post, _ := article.ParseID("<" + u.Query().Get("m") + ">")
		return Address{Group: name, Fingerprint: fingerprint, Post: post}, true
	}
	_, fingerprint, ok := manifest.SplitID(manifest.FeedName + "@" + name)
	return Address{Fingerprint: fingerprint}, ok
}

// Outside is a link that leaves the network.
type Outside struct {
	// URL and Host are in ASCII, so that no letter passes for another. A news: link has the Host "Usenet".
	URL, Host string
	Onion     bool
}

// ParseOutside reads a link to the web or to Usenet. One with a user's name, which serves to hide the host, is none.
func ParseOutside(text string) (Outside, bool) {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxDestination || u.User != nil {
		return Outside{}, false
	}
	host := "Usenet"
	switch u.Scheme {
	case "news":
	case "http", "https":
		if host, err = idna.Lookup.ToASCII(u.Hostname()); err != nil || host == "" || !utf8.ValidString(u.Hostname()) {
			return Outside{}, false
		}
		u.Host = strings.TrimSuffix(host+":"+u.Port(), ":")
	default:
		return Outside{}, false
	}
	var ascii strings.Builder
	for _, b := range []byte(u.String()) {
		if b <= ' ' || b > '~' {
			ascii.WriteString(url.PathEscape(string([]byte{b})))
		} else {
			ascii.WriteByte(b)
		}
	}
	return Outside{URL: ascii.String(), Host: host, Onion: strings.HasSuffix(host, ".onion")}, true
}

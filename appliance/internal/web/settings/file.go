package settings

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"unseenet-box/appliance/internal/web"
	"unseenet-box/node"
)

// editor shows node.toml as text.
type editor struct {
	State
	Text string
	// Version tells which stored text the owner began with.
	Version          string
	Mistakes, Doubts []marked
}

// marked is a finding with its line, since a text field shows no numbers.
type marked struct{ Problem, Line string }

func version(shown string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(shown))) }

func mark(text string, findings []node.SettingFinding) (all []marked) {
	lines := strings.Split(text, "\n")
	for _, finding := range findings {
		m := marked{Problem: finding.Error()}
		if finding.Line >= 1 && finding.Line <= len(lines) {
			m.Line = fmt.Sprintf("%.200s", strings.TrimSpace(lines[finding.Line-1]))
		}
		all = append(all, m)
	}
	return all
}

// findings gives nil for an error that is not about a place in the file.
func findings(err error) []node.SettingFinding {
	if one, ok := errors.AsType[node.SettingFinding](err); ok {
		return mistakes{one}
	}
	all, _ := errors.AsType[mistakes](err)
	return all
}

const fileTitle = "The settings file"

func (p *pages) showFile(w http.ResponseWriter, r *http.Request) {
	data := editor{State: p.State()}
	_, data.Text = shownFile(data.File)
	data.Version = version(data.Text)
	doc, err := node.OpenSettings(data.File)
	_, wrong, warnings := data.check(doc)
	data.Mistakes, data.Doubts = mark(data.Text, append(findings(err), wrong...)), mark(data.Text, warnings)
	show(w, r, "file.html", frame(fileTitle), data)
}

var errChangedMeanwhile = errors.New("nothing was saved, for the settings were changed elsewhere after you opened this text; " +
	"open this page in another tab to compare, or save again to put your text in their place")

func (p *pages) saveFile(w http.ResponseWriter, r *http.Request) {
	if !readForm(w, r) {
		return
	}
	text, began := []byte(r.PostForm.Get("text")), r.PostForm.Get("version")
	var caution string
	if len(bytes.TrimSpace(text)) == 0 && len(bytes.TrimSpace(p.State().File)) > 0 {
		caution = "The text is empty, so all the present settings are forgotten, the peers and your choice of sources among them."
	}
	p.save(w, r, proposal{
		back: "/settings/file", done: "Saved.", caution: caution,
		edit: func(shown []byte) ([]byte, error) {
			if now := version(string(shown)); now != began {
				began = now
				return nil, errChangedMeanwhile
			}
			return text, nil
		},
		refuse: func(w http.ResponseWriter, r *http.Request, err error) { p.refuseFile(w, r, text, began, err) },
	})
}

func (p *pages) uploadFile(w http.ResponseWriter, r *http.Request) {
	_, shown := shownFile(p.State().File)
	text, err := uploaded(r)
	if err != nil {
		p.refuseFile(w, r, []byte(shown), version(shown), err)
		return
	}
	p.save(w, r, proposal{
		back: "/settings/file", done: "The file is saved, and in use.",
		caution: "The file that you uploaded takes the place of all the present settings. What it leaves out goes back to the usual.",
		edit:    func([]byte) ([]byte, error) { return text, nil },
		refuse:  func(w http.ResponseWriter, r *http.Request, err error) { p.refuseFile(w, r, text, version(shown), err) },
	})
}

func uploaded(r *http.Request) ([]byte, error) {
	file, _, err := r.FormFile("file")
	if errors.Is(err, http.ErrMissingFile) {
		return nil, errors.New("no file was chosen; choose your node.toml, and upload it")
	} else if err != nil {
		return nil, fmt.Errorf("the file did not arrive whole; it may have %d MiB at most", node.MaxSettings>>20)
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (p *pages) refuseFile(w http.ResponseWriter, r *http.Request, text []byte, began string, err error) {
	data, f := editor{State: p.State(), Text: node.RefusedSettings(text), Version: began}, frame(fileTitle)
	if data.Mistakes, f.Problem = mark(data.Text, findings(err)), err.Error(); len(data.Mistakes) > 0 {
		f.Problem = "nothing was saved; mend what is listed below. Any password that you typed was taken out, and must be typed again"
	}
	if data.Text == "" { // an empty field, saved by a slip, would take all settings away
		_, data.Text = shownFile(data.File)
	}
	show(w, r, "file.html", f, data)
}

func (p *pages) downloadFile(w http.ResponseWriter, _ *http.Request) {
	_, text := shownFile(p.State().File)
	download(w, "node.toml", text)
}

func downloadSample(w http.ResponseWriter, _ *http.Request) {
	download(w, "sample-node.toml", node.SampleSettings())
}

func download(w http.ResponseWriter, name, text string) {
	web.Download(w, name)
	_, _ = io.WriteString(w, text) // the visitor may have left
}

package reader

import (
	"cmp"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"unseenet-box/appliance/internal/markdown"
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/internal/blob"
	"unseenet-box/internal/onntp"
)

// maxDownloads bounds the files that wait in memory for a browser to take them.
const maxDownloads = 4

type fileView struct {
	// To is empty if the box keeps no files, and Refuse unless the owner is looking.
	To, Refuse      string
	Name, Alt, Type string
	Size            int64
	Picture         bool
}

func nameOf(file blob.Attachment) string { return cmp.Or(markdown.Line(file.Name, maxTitle), "file") }

func (s *reader) files(r *http.Request, v *reading.Visit, p *reading.Post, postPath string) (views []fileView) {
	for i, file := range p.Files() {
		view := fileView{
			Name: nameOf(file), Alt: markdown.Line(file.Alt, 2*maxSubject), Type: markdown.Line(file.Type, maxName),
			Size: file.Size, Picture: reading.MayBePicture(file.Type),
		}
		if v.KeepsFiles {
			view.To = postPath + "/" + strconv.Itoa(i+1)
			if web.ViewerOf(r).Owner {
				view.Refuse = "/settings/refuse?blob=" + url.QueryEscape(file.ID)
			}
		}
		views = append(views, view)
	}
	return views
}

// file serves a checked picture as one, and anything else only to be saved (UN-RFC 0027 section 9.2).
func (s *reader) file(w http.ResponseWriter, r *http.Request) {
	if s.downloads.Acquire(r.Context(), 1) != nil {
		return // the browser has left
	}
	defer s.downloads.Release(1)
	var file blob.Attachment
	var data []byte
	if !s.visit(w, r, func(v *reading.Visit) error {
		p, err := v.Post(postOf(r))
		if err != nil {
			return err
		}
		number, _ := strconv.Atoi(r.PathValue("number"))
		if number < 1 || number > len(p.Files()) {
			return onntp.ErrNoBlob
		}
		file = p.Files()[number-1]
		if data, err = v.File(file); err == nil && reading.MayBePicture(file.Type) && !reading.IsPicture(file.Type, data) {
			return onntp.ErrNoBlob
		}
		return err
	}) {
		return
	}
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	header.Set("Content-Length", strconv.Itoa(len(data)))
	if header.Set("Content-Type", file.Type); !reading.MayBePicture(file.Type) {
		header.Set("Content-Type", "application/octet-stream")
		name := strings.NewReplacer("/", "_", `\`, "_").Replace(nameOf(file))
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	// A browser that stalls gives its turn back. The visitor may also have left.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(2 * time.Minute))
	_, _ = w.Write(data)
}

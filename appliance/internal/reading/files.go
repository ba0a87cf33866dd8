package reading

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"slices"

	"unseenet-box/internal/blob"
)

// What is shown as a picture (UN-RFC 0027 section 9.2).
const maxPixels, maxFrames = 50_000_000, 1000

// Files gives a post's attachments, or none if its headers disagree (UN-RFC 0027 section 4.4).
func (p *Post) Files() []blob.Attachment {
	refs, _ := blob.Refs(p.Message)
	files, _ := blob.Attachments(p.Message)
	if len(files) != len(refs) || slices.ContainsFunc(files, func(f blob.Attachment) bool { return f.HasKey || !slices.Contains(refs, f.Ref) }) {
		return nil
	}
	return files
}

// File gives an attachment that the node holds, checked against its ID, or onntp.ErrNoBlob.
func (v *Visit) File(file blob.Attachment) ([]byte, error) { return v.c.Blob(file.Ref) }

// MayBePicture tells whether files of a media type are shown, once they pass IsPicture.
func MayBePicture(mediaType string) bool {
	return mediaType == "image/png" || mediaType == "image/jpeg"
}

// IsPicture tells whether a file is what it says, and is no bomb. It reads the file's head alone:
// the browser decodes it, in its own restricted process.
func IsPicture(mediaType string, data []byte) bool {
	var size image.Config
	var err error
	switch mediaType {
	case "image/png":
		size, err = png.DecodeConfig(bytes.NewReader(data))
	case "image/jpeg":
		size, err = jpeg.DecodeConfig(bytes.NewReader(data))
	default:
		return false
	}
	// Each frame of an animated PNG has a chunk of this name.
	return err == nil && int64(size.Width)*int64(size.Height) <= maxPixels && bytes.Count(data, []byte("fcTL")) <= maxFrames
}

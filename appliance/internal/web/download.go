package web

import "net/http"

// Download makes the answer a file to be saved, under a name of the box's own making.
func Download(w http.ResponseWriter, name string) {
	// Phones and some browsers add ".txt" to the name of anything that is text.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

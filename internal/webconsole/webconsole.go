// Package webconsole is the web console of `master serve`: static files that
// call the controller's API from the browser.
//
// They hold no data, so they are served before sign-in. They need no inline
// script or style, and nothing from another origin.
package webconsole

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the page at / and its scripts and styles below it. The page's
// own addresses are fragments, which never reach the server.
func Handler() http.Handler {
	static, _ := fs.Sub(files, "static") // the name is valid
	return http.FileServerFS(static)
}

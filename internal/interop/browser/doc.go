// Package browser has the tests that drive Debian's Chromium through the box's page: make test-browser.
package browser

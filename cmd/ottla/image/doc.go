// Package image holds the container image's scripts, which docs/image.md
// describes, and their tests. It has no Go code of its own.
package image

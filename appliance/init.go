package appliance

import (
	"context"
	"io"

	"unseenet-box/appliance/internal/boot"
)

// Init is the firmware's first process. It returns, having changed nothing, anywhere but on the image.
func Init() error { return boot.Main() }

// NoticeCommand is the hidden command that leads to ServeNotice.
const NoticeCommand = boot.NoticeCommand

// ServeNotice is init's child that stands in for the page of a box that cannot start.
func ServeNotice(ctx context.Context, text io.Reader) error { return boot.ServeNotice(ctx, text) }

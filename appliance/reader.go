package appliance

import (
	"unseenet-box/appliance/internal/reading"
	"unseenet-box/appliance/internal/web"
	"unseenet-box/appliance/internal/web/reader"
)

func (s *station) addReader() error {
	reader.Add(s.routes, reader.Options{
		Prefix: "/read", Access: web.Reader, Section: web.Read, Now: s.box.Now,
		Library: reading.New(reading.Options{Connect: s.client, Now: s.box.Now}),
	})
	return nil
}

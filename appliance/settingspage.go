package appliance

type sharedLog struct{}

// keepLog is called once, before anything starts. It may replace b.Log, and b.Err, to which the children write.
func (b *Box) keepLog() *sharedLog { return &sharedLog{} }

func (s *station) addSettings() error { return nil }

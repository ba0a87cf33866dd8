package appliance

type sticksPart struct{}

func (s *station) addSticks() error { return nil }

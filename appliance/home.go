package appliance

type homePart struct{}

func (s *station) addHome() error { return nil }

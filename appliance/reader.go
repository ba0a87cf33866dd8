package appliance

func (s *station) addReader() error { return nil }

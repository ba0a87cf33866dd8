package appliance

func (s *station) addSetup() error { return nil }

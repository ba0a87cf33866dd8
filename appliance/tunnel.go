package appliance

func (s *station) addTunnel() error { return nil }

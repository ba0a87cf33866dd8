package appliance

func (s *station) addBackup() error { return nil }

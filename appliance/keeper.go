package appliance

type keeperPart struct{}

func (s *station) addKeeper() error { return nil }

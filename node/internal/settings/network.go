package settings

// Network says where a node without peers gets its articles.
type Network struct{}

func defaultNetwork() Network { return Network{} }

func (s *Settings) readNetwork(tables) {}

package settings

// Forms are the operator's choices about the newer kinds of article.
type Forms struct{}

func defaultForms() Forms { return Forms{} }

func (s *Settings) readForms(tables) {}

package reading

// Recent gives the posts and chat lines among the group's newest articles, and whether there are no earlier ones.
func (v *Visit) Recent() (posts []Stamp, whole bool, err error) {
	rows, earlier, err := v.rows(0, v.top(0), v.stretch)
	if err != nil {
		return nil, false, err
	}
	l, err := v.layOutWithRoots(rows)
	if err != nil {
		return nil, false, err
	}
	for _, e := range l.shown {
		posts = append(posts, e.Stamp)
	}
	return posts, earlier == 0, nil
}

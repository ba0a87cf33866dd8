package node

import "unseenet-box/internal/nodelist"

// Announcement gives the group for announcements, and what the node would say there now:
// canonical JSON, without the date (UN-RFC 0055 section 5.2).
func (n *Node) Announcement() (group, says string, err error) {
	s := &n.options.Settings.all
	says, err = nodelist.Self{
		Name: s.Name, Address: n.options.Address, Carries: n.judge.CarriesField(), Operator: s.Operator.Key, Contact: s.Operator.Contact,
	}.Says()
	return n.judge.AnnounceGroups()[0], says, err
}

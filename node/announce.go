package node

import "unseenet-box/internal/nodelist"

// Announcement gives the group for announcements, and what the node would say there now (UN-RFC 0055 section 5.2).
func (n *Node) Announcement() (group string, self nodelist.Self) {
	s := &n.options.Settings
	return n.judge.AnnounceGroups()[0], nodelist.Self{
		Name: s.Name, Address: n.options.Address, Carries: n.judge.CarriesField(), Operator: s.Operator.Key, Contact: s.Operator.Contact,
	}
}

package dock

// Unreachable reports a docking that did not begin, because there is no way to the node.
func Unreachable(node string, why error) Report {
	report := newReport(node)
	report.Error = ProblemOf(failure(CodeUnreachable, "the node at %s cannot be reached: %w", node, why))
	return report
}

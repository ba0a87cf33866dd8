// Package bench measures the built box from outside, over sockets and by the kernel's counters:
// beside the reference and INN, as its store grows, and over time. A figure is given only when the
// work behind it checks out. docs/performance.md has the commands and the definitions.
package bench

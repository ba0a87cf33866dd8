package card

import "unseenet-box/node/internal/store"

// CountsWear tells the fact that is true of this card alone, and must not follow the store to another.
func CountsWear(f *store.Fact) bool { return f.Subject == ledgerSubject }

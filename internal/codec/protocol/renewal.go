package protocol

const (
	// MaxRenewalAge is the most ticks by which a full record can date the return of a component that has initial values.
	MaxRenewalAge = 1<<31 - 1
	// MaxRenewalBits is what that age takes.
	MaxRenewalBits = 63
)

package protocol

// MaxRenewalAge is the most ticks by which a full record can date the return of a component that has initial values.
// That is years, and takes MaxRenewalBits.
const MaxRenewalAge, MaxRenewalBits = 1<<31 - 1, 63

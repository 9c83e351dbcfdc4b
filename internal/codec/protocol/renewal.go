package protocol

// MaxRenewalAge is the most ticks by which a full record can date the return of a component that has initial values.
const MaxRenewalAge = 255

package outputs

// Encoded marks a file whose size only encoding it tells, so that a listing does not ask.
type Encoded interface{ SizeIsCostly() }

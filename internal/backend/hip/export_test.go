package hip

var Compile = compile

const MaxUpdates = maxUpdates

package hip

var Compile, GoFlags = compile, goFlags

const MaxUpdates = maxUpdates

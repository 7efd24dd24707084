package hip

var Compile = compile

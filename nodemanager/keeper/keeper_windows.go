package keeper

// Argument is what makes the bobbin command call Main.
const Argument = "-bobbin-keeper"

// Main does nothing, since no node manager runs on Windows.
func Main() {}

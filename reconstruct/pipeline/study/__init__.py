"""What every command starts from: the recipe, its workspace, and each basin's inputs and split."""

"""The chest in a scan: lungs, sides, airways and pleura, found or given by the user."""

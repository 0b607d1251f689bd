"""Programs for working on funcvm. They are not part of the package."""

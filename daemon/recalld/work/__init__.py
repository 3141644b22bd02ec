"""What turns did and when: their files, commands and branches, and where work stands."""

"""From files to groups: drafting, editing and running a spec."""

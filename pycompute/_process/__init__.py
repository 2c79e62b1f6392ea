"""What belongs to the whole process: settings, forks, and loading modules."""

"""A prepared dataset in the forms that other toolkits read."""

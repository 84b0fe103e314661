"""The reads that forecasts need."""

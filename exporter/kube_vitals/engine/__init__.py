"""From signals to a report: detect, link, group into incidents, and put into words. It knows no subject."""

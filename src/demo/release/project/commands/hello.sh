echo "Welcome to the kiosk."

"""Ways of deciding, composed as model × rule × memory."""

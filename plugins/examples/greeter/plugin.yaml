# A render plugin needs no settings.

"""Judge by named features and fitted weights. Nothing here touches a database."""

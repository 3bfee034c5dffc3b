"""Finding mistakes before the queue does. Nothing here starts or changes the campaign."""

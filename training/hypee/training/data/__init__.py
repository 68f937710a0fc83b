"""From folders of clips to mixed soundscapes."""

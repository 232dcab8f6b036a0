/** A scan's run is of `@broker`, which has no page. */
export const DeploymentLink = ({ name, isPlain = true }: { name: string; isPlain?: boolean }) =>
  name.startsWith('@') ? (
    <span>{name}</span>
  ) : (
    <a class={isPlain ? 'plain' : undefined} href={`/deployments/${encodeURIComponent(name)}`}>
      {name}
    </a>
  );

import { PageHeader } from '../../components/layout.tsx';

export const DeploymentPage = ({ name }: { name: string }) => <PageHeader title={name} />;

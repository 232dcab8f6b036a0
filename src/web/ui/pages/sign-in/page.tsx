import { PageHeader } from '../../components/layout.tsx';

export const SignInPage = () => <PageHeader title="Sign in" />;
